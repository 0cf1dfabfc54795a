"""The ``regscale`` command."""
