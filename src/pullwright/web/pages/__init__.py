"""The dashboard's pages. `web/app.py` lists the modules that have a `router(service)`."""
