"""Jobs on a whole corpus: shortlist texts by one vector each, then score the shortlist."""
