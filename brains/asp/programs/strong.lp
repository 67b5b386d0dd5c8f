% The default Tetris player: the straight drop that leaves the board with the best score.

#include "drop.lp".
#include "features.lp".
#include "target.lp".
