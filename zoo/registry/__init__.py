"""Named agents: resolving a REF, the index of versions, publishing and pulling."""
