"""Turning the files of annotation tools into a dataset folder."""
