% Guess where a Tetris piece goes, drop it straight down, and see what the board then holds.
%
% Given: board_width(W), board_height(H), filled(X,Y), shapes(Kind,Rotation,DX,DY), piece_kind(Kind)
% and reach(Rotation,X). X counts from the left and Y from the bottom.
%
% T numbers the pieces of the decision. The falling piece is 1, and lookahead.lp adds a second.

% The ground program grows with the board, so a huge one is refused before it is grounded.
#const max_cells = 2500.
playable :- board_width(W), board_height(H), W*H <= max_cells.
brainError("the board is too large for this player: use the heuristic, or raise the constant max_cells") :-
    not playable.

% ---- Define ----

col(0..W-1) :- board_width(W), playable.
row(0..H-1) :- board_height(H), playable.

% board_within(N) may promise that only the lowest N rows hold anything. That keeps the ground program small.
#defined board_within/1.
board(1,X,Y) :- filled(X,Y), playable, Y < N : board_within(N).
shape(1,R,DX,DY) :- piece_kind(K), shapes(K,R,DX,DY), playable.
allowed(1,R,X) :- reach(R,X).
piece(T) :- shape(T,_,_,_).

% The size of each rotation, and its feet: the lowest cell in each of its columns.
wide(T,R,DX+1) :- shape(T,R,DX,_), not shape(T,R,DX+1,_).
tall(T,R,DY+1) :- shape(T,R,_,DY), not shape(T,R,_,DY+1).
foot(T,R,DX,DY) :- shape(T,R,DX,DY), not shape(T,R,DX,DY-1).
option(T,R,0..W-N) :- wide(T,R,N), board_width(W).

% To a piece that comes from above, all is solid from the top of each column down to the floor.
solid(T,X,-1) :- piece(T), col(X).
solid(T,X,Y) :- board(T,X,Y).
solid(T,X,Y-1) :- solid(T,X,Y), Y > 0.

% It lands on the lowest row at which no foot is in anything solid.
sunk(T,R,X,Y-DY) :- option(T,R,X), foot(T,R,DX,DY), solid(T,X+DX,Y), Y-DY >= -1.
lands(T,R,X,Y+1) :- sunk(T,R,X,Y), not sunk(T,R,X,Y+1), tall(T,R,N), row(Y+N).

% ---- Guess ----

% A piece that would stick out at the top ends the game, so only the others are candidates.
fits(T,R,X) :- option(T,R,X), allowed(T,R,X), tall(T,R,N), board_height(H), not sunk(T,R,X,H-N).
alive(T) :- fits(T,R,X).
{ place(T,R,X) : fits(T,R,X) } = 1 :- alive(T).

% All else follows from the guess, so the solver should decide nothing but this: piece by piece, and
% low landings first, since a good early answer rules out more of the rest.
#heuristic place(T,R,X) : lands(T,R,X,Y), board_height(H). [(3-T)*H-Y,true]

% ---- Consequences ----

% plan.lp may slide the piece on from where it lands.
#defined slid/1.
at(T,R,X,Y) :- place(T,R,X), lands(T,R,X,Y), not slid(T).

new(T,X+DX,Y+DY) :- at(T,R,X,Y), shape(T,R,DX,DY).
taken(T,X,Y) :- board(T,X,Y).
taken(T,X,Y) :- new(T,X,Y).
full(T,Y) :- piece(T), row(Y), taken(T,X,Y) : col(X).

% ---- Optimise ----

% Above all, stay alive. Between equals, take the leftmost column and then the lowest rotation.
:~ piece(T), not alive(T). [1@2,T]
:~ place(1,R,X). [4*X+R@0]
