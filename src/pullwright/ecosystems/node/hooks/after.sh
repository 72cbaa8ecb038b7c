# A script that stopped early says that tests are missing only in a check that runs tests.
ls "$reports" | grep -qv '\.stopped$' || rm -f "$reports"/*.stopped
