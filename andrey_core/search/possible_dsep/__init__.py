"""FCI's search for separating sets outside the neighbourhoods."""
