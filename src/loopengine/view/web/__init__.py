"""Shows pictures in a browser.

`encoding` turns pictures into plain data, and `pictures.js` draws that data on a canvas. `site` serves the page
(`page.html`, `page.css`, `page.js`) and keeps a `tab.Tab` for each connection. `screen` is `run --view web`.
"""
