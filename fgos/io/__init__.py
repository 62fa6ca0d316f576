"""Pictures, masks, GeoTIFFs and atomic writes."""
