"""A stand-in for what the notebooks use of `google.colab`. IPython runs it as a kernel starts."""


def _be_colab():
    import os
    import shutil
    import sys
    from types import ModuleType

    def mount(path):
        if not os.path.lexists(path):
            os.symlink("/cloud", path)  # noqa: PTH211

    for name in ("google", "google.colab", "google.colab.drive", "google.colab.files"):
        sys.modules[name] = ModuleType(name)
    sys.modules["google.colab.drive"].mount = mount
    sys.modules["google.colab.files"].download = lambda path: shutil.copy(path, "/downloads")
    os.chdir("/content")


_be_colab()
del _be_colab
