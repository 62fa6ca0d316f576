"""Tables, GeoJSON and overlays."""
