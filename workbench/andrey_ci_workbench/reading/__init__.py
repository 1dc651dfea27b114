"""Tables, knowledge and graphs, from files as people save them."""
