% The shortest route from the boat through all buoys.
%
% Given: boat_x(X) and boat_y(Y) in thousandths, and buoys_x(B,X) and buoys_y(B,Y) in whole units.

% ---- Define ----

at(boat,X,Y) :- boat_x(X), boat_y(Y).
at(B,1000*X,1000*Y) :- buoys_x(B,X), buoys_y(B,Y).
buoy(B) :- buoys_x(B,_).

% ---- Guess where the leg to each buoy starts ----

{ leg(A,B) : at(A,_,_), A != B } = 1 :- buoy(B).

% ---- Check that the legs form one route ----

:- at(A,_,_), 2 { leg(A,B) }.
reached(boat).
reached(B) :- reached(A), leg(A,B).
:- buoy(B), not reached(B).

% ---- Optimise: the length of the legs, along the two axes ----

:~ leg(A,B), at(A,X,Y), at(B,U,V). [|X-U|+|Y-V|,B]

% ---- Answer with two buoys, so that the pilot has somewhere to go while the next route is planned ----

set(shared_first(B)) :- leg(boat,B).
set(shared_second(C)) :- leg(boat,B), leg(B,C).

overlay(line(X,Y,U,V,60), (90,160,255)) :- leg(A,B), buoy(A), at(A,X,Y), at(B,U,V).
