"""The page of the dashboard and the HTML report. Python makes its data, and `static/` draws it."""
