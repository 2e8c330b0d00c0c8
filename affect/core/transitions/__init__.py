"""The functions from one state to the next. Start with feel, decay, regulate and resolve."""
