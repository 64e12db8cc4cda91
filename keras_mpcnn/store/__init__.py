"""A trained model as plain data, and the folder that it is saved in."""
