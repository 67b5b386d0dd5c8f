% Steps aside from bombs. With no bomb near there is no plan, and the gunner's plan goes on.

% Define: the bombs that are about to land, with the ticks until they have passed, and the spots that they hit.
falling(X,Y-9) :- bombs_x(B,X), bombs_y(B,Y), Y > 9, Y < 44.
spot(S+2*N) :- ship_x(S), N = -14..14, 10 <= S+2*N <= 230.
danger :- falling(X,_), ship_x(S), |X-S| < 18.

% Guess a spot.
{ flee(X) : spot(X) } = 1 :- danger.

% Optimise: stand clear, do not cross under a bomb that is low already, and move little.
:~ flee(X), falling(B,_), |X-B| < 10. [1@3,B]
:~ flee(X), falling(B,T), T < 16, ship_x(S), (S-B)*(X-B) < 0. [1@2,B]
:~ flee(X), ship_x(S). [|X-S|@1]

% The plan: go there, and stay until the next answer.
applyAction(1,"go") :- flee(_).
actionArgument(1,"x",X) :- flee(X).
applyAction(2,"stay") :- flee(_).
actionArgument(2,"ticks",6) :- flee(_).
