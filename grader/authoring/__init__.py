"""From the masters to what students get, and tests of the tests. Others import any module."""
