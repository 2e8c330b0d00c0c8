"""What several integrations share. Nothing here is public."""
