"""The test protocol, Fisher-Z, test-wise deletion and the building blocks that tests share."""
