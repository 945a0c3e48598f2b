"""From meta-features to advice: cleaning, AbstractNet, the advisor and its bundled model."""
