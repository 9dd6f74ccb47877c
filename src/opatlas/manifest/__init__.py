"""The JSON form of a catalogue, and hand-written manifests of the same shape."""
