% Our rows count from the bottom, and our tiles say whether they are filled.
opposite(true,false; false,true).
arenaGrid(arena(arena(tiles(C,H-1-R,arenaTile(empty(E)))))) :- board_tiles(C,R,F), opposite(F,E), board_height(H).

% Our pieces have names.
number(i,0; j,1; l,2; o,3; s,4; z,5; t,6).
spawner(tetrominoSpawner(tetrominoSpawner(lastInstantiated(N)))) :- piece_kind(K), number(K,N).

% Our game takes a column.
sign(left,-1; right,1).
set(target_column(spawn+S*N)) :- setOnActuator(player(aI(aiPlayer(numOfLateralMove(N))))),
                                 setOnActuator(player(aI(aiPlayer(typeOfLateralMove(D))))), sign(D,S).
