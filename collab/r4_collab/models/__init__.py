"""The batch models. Each has `fit`, which writes a folder, and a class that answers from that folder."""
