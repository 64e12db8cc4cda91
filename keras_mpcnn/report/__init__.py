"""The HTML pages of `explain`, `report` and `study`. Each is one file that needs no network."""
