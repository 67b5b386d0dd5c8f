"""What travels: the handshake, sealed packets and messages. It touches no socket and no clock."""
