% A first Tetris player, by the criteria of ThinkEngine's: stay low and leave no gap under the piece.
%
% Given: board_width(W), filled(X,Y) for each filled cell, piece_cells(Rotation,DX,DY) for each
% cell of the piece, and reach(Rotation,X) for each column that its left edge can get to.
% X counts from the left and Y from the bottom.

% What a gap costs, where landing one row higher costs 1.
#const gap = 3.

% ---- Define ----

% The height of each column.
height(X,H) :- board_width(W), X = 0..W-1, H = #max { 0; Y+1 : filled(X,Y) }.

% The feet of the piece: its lowest cell in each of its columns.
foot(R,DX,DY) :- piece_cells(R,DX,DY), not piece_cells(R,DX,DY-1).

% A piece comes to rest as soon as one foot touches.
lands(R,X,Y) :- reach(R,X), Y = #max { H-DY : foot(R,DX,DY), height(X+DX,H) }.

% ---- Guess ----

{ at(R,X,Y) : lands(R,X,Y) } = 1 :- lands(_,_,_).

% ---- Optimise, from the highest priority down ----

% The empty cells left under the feet, and the row of the landing.
:~ at(R,X,Y), foot(R,DX,DY), height(X+DX,H). [gap*(Y+DY-H)@4,gap,DX]
:~ at(_,_,Y). [Y@4,landing]

% The top of the piece.
:~ at(R,_,Y), Top = #max { DY : piece_cells(R,_,DY) }. [Y+Top@3]

% The column and the rotation leave no tie.
:~ at(_,X,_). [X@2]
:~ at(R,_,_). [R@1]

% ---- Answer ----

set(target_column(X)) :- at(_,X,_).
set(target_rotation(R)) :- at(R,_,_).

#show set/1.
