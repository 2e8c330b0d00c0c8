"""The feelings that the model knows, and the words for them."""
