"""Generated pictures, videos and data folders."""

import cv2
import numpy as np

RED, GREEN, BLUE = (0, 0, 255), (0, 255, 0), (255, 0, 0)


def plain(colour, width=64, height=48):
    return np.full((height, width, 3), colour, np.uint8)


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), pixels)[1])
    return path


def write_video(path, frames, fps=10):
    codec = cv2.VideoWriter_fourcc(*("MJPG" if path.suffix == ".avi" else "mp4v"))
    video = cv2.VideoWriter(str(path), codec, fps, frames[0].shape[1::-1])
    for frame in frames:
        video.write(frame)
    video.release()
    return path


def write_classes(folder, counts, seed=0):
    """A folder per class, each of blotchy pictures with a tint of its own."""
    random = np.random.default_rng(seed)
    for number, (name, count) in enumerate(counts.items()):
        for index in range(count):
            blotches = cv2.resize(random.uniform(0, 150, (6, 8, 3)), (96, 72))
            blotches[..., number % 3] += 90
            write(folder / name / f"{index}.png", blotches.astype(np.uint8))
    return folder
