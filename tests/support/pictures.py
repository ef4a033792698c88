"""Generated pictures, videos and data folders."""

import cv2
import numpy as np
from PIL import Image

RED, GREEN, BLUE = (0, 0, 255), (0, 255, 0), (255, 0, 0)


def plain(colour, width=64, height=48):
    return np.full((height, width, 3), colour, np.uint8)


def speckled(colour, width=64, height=48, seed=0):
    """A colour with enough texture to pass for a picture of something."""
    noise = np.random.default_rng(seed).integers(0, 50, (-(-height // 4), -(-width // 4), 1))
    grain = noise.repeat(4, 0).repeat(4, 1)[:height, :width]
    return (0.8 * plain(colour, width, height) + grain).astype(np.uint8)


def save_photo(path, pixels, lat=None, lon=None, exif=None, details=None, **dji):
    """A JPEG with an EXIF position, and with DJI's XMP if any of its tags are given."""
    tags = Image.Exif()
    tags.update(exif or {})
    if lat is not None:
        degrees = [(abs(angle) // 1, abs(angle) % 1 * 60, 0.0) for angle in (lat, lon)]
        tags[0x8825] = {1: "NS"[lat < 0], 2: degrees[0], 3: "EW"[lon < 0], 4: degrees[1]}
    if details:
        tags[0x8769] = details
    attributes = " ".join(f'drone-dji:{name}="{value}"' for name, value in dji.items())
    xmp = xmp_packet(f'xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" {attributes}')
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels[..., ::-1]).save(path, quality=95, exif=tags, xmp=xmp if dji else b"")
    return path


def xmp_packet(attributes, elements=""):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f"<rdf:Description {attributes}>{elements}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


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


def landscape(seed, width=480, height=360):
    """Random houses on a field, with corners enough to be recognised from another viewpoint."""
    random = np.random.default_rng(seed)
    pixels = cv2.resize(random.integers(60, 160, (4, 5, 3), np.uint8), (width, height))
    for _ in range(width * height // 1200):
        corner, colour = random.integers((width, height)), random.integers(0, 256, 3)
        cv2.rectangle(pixels, corner, corner + random.integers(6, 30, 2), colour.tolist(), -1)
    return pixels
