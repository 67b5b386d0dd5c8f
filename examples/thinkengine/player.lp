% A Tetris player in ThinkEngine's vocabulary, which knows nothing of loopengine and has no #show.
% Rows count from the top, pieces are numbered, and the answer is turns and shifts from the spawn column.
#const spawn = 4.

% Define: the board.
tile(C,R,E) :- arenaGrid(arena(arena(tiles(C,R,arenaTile(empty(E)))))).
column(C) :- tile(C,0,_).
floor(F+1) :- F = #max { R : tile(0,R,_) }.
surface(C,S) :- column(C), S = #min { R : tile(C,R,false); F : floor(F) }.

% The pieces as they enter, by column and row from their top left.
block(0, 0..3,0).
block(1, 0,0). block(1, 0..2,1).
block(2, 2,0). block(2, 0..2,1).
block(3, 0..1,0..1).
block(4, 1..2,0). block(4, 0..1,1).
block(5, 0..1,0). block(5, 1..2,1).
block(6, 1,0). block(6, 0..2,1).

% The falling piece after T clockwise turns.
falling(X,Y) :- block(P,X,Y), spawner(tetrominoSpawner(tetrominoSpawner(lastInstantiated(P)))).
corner(W,H) :- W = #max { X : falling(X,_) }, H = #max { Y : falling(_,Y) }.
shape(0,X,Y; 1,H-Y,X; 2,W-X,H-Y; 3,Y,W-X) :- falling(X,Y), corner(W,H).
last(0,H; 1,W; 2,H; 3,W) :- corner(W,H).

% Where its top row comes to rest, for each way to drop it.
outside(T,C) :- shape(T,X,_), column(C), not column(C+X).
rests(T,C,R) :- last(T,_), column(C), not outside(T,C), R = #min { S-1-Y : shape(T,X,Y), surface(C+X,S) }.

% Guess one of them.
chosen(T,C) | passed(T,C) :- rests(T,C,_).
:- not #count { T,C : chosen(T,C) } = 1.
covers(C+X,R+Y) :- chosen(T,C), rests(T,C,R), shape(T,X,Y).
hole(C,R+1) :- covers(C,R), tile(C,R+1,true), not covers(C,R+1).

% Optimise: three times the holes plus the landing height, then the top, the column and the turns.
:~ hole(C,R). [3@4,C,R]
:~ chosen(T,C), rests(T,C,R), last(T,H), floor(F). [F-R-H@4]
:~ chosen(T,C), rests(T,C,R), floor(F). [F-R@3]
:~ chosen(_,C). [C@2]
:~ chosen(T,_). [T@1]

setOnActuator(player(aI(aiPlayer(numOfRotation(T))))) :- chosen(T,_).
setOnActuator(player(aI(aiPlayer(numOfLateralMove(|C-spawn|))))) :- chosen(_,C).
setOnActuator(player(aI(aiPlayer(typeOfLateralMove(left))))) :- chosen(_,C), C < spawn.
setOnActuator(player(aI(aiPlayer(typeOfLateralMove(right))))) :- chosen(_,C), C >= spawn.
