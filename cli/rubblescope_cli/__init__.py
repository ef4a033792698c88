"""The `rubblescope` command."""

import os

# Our own messages name a bad file. OpenCV reads these settings when it is imported.
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
