"""Old paths of the classes that pickles name."""
