"""The wire protocol: handshake, sealed packets and messages. It touches no socket and no clock."""
