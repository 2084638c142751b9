"""One module per page. A page calls the library and draws."""
