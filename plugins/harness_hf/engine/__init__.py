"""Running a loaded model: the plain path that suits any architecture, and the fast paths checked against it."""
