"""From logged events to what the rejections cost."""
