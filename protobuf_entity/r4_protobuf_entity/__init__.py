"""The protobuf messages, and the code generated from them."""
