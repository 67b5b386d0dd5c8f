"""An authoritative UDP server, its clients and a link simulator."""
