"""How data arise, and what they are summarised by. A model knows no hypothesis and no prior."""
