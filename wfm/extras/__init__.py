"""Features that few projects need. The core imports none of them."""
