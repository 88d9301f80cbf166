"""Pages for whoever runs the site. They need no script, so Back and the keyboard work as on any page."""
