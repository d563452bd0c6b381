"""bytes → raw table (`formats`) → schema (`inference`, or a model's) → typed table (`schema`, `cells`)."""
