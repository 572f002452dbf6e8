"""For `with-ros` alone: the lookups that cv_bridge's passthrough takes from its compiled part."""

import cv2

_NAMED = {"mono8": "8UC1", "mono16": "16UC1", "rgb8": "8UC3", "bgr8": "8UC3"}
_NAMED |= {"rgba8": "8UC4", "bgra8": "8UC4"}

cvtColorForDisplay = None  # Imported by the package, and of no use to passthrough.


def getCvType(encoding):
    return getattr(cv2, f"CV_{_NAMED.get(encoding, encoding)}")


def CV_MAT_CNWrap(cv_type):
    return (cv_type >> 3) + 1


def CV_MAT_DEPTHWrap(cv_type):
    return cv_type & 7
