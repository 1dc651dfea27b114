"""What knowledge and the tests say of the marks."""
