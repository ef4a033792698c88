"""What the tests are built from: real servers, generated pictures and reference code."""
