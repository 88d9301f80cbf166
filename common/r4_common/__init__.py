"""What several modules need: settings, clock, records, knowledge client, package files, stage runner."""
