"""Reading Python source without running it. Nothing here knows a framework."""
