"""The skeleton, colliders, orientation rules and knowledge, and the searches made of them."""
