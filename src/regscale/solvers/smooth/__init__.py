"""Any loss under an L2 penalty, by quasi-Newton steps on matrix products."""
