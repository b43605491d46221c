"""What producers, workers and readers agree on: keys, wire forms, connections and scripts."""
