"""The Google Reader API, for the apps that people already use."""
