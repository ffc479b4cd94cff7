! A heavy loop and a light one. The light one has the lanes of one gang only, which --fix mends.
program small_grid
    implicit none
    integer, parameter :: n = 2**22
    real, allocatable :: a(:), b(:)
    character(len=8) :: option
    real :: x
    integer :: i, k, pass

    call get_command_argument(1, option)
    allocate(a(n), b(n))
    a = 1

    !$acc data copy(a) create(b)
    do pass = 1, 10
        !$acc parallel loop gang vector
        do i = 1, n
            x = a(i)
            do k = 1, 10000
                x = 0.5 * x + 0.5
            end do
            b(i) = a(i) + x
        end do

        if (option == '--fix') then
            !$acc parallel loop gang vector
            do i = 1, n
                a(i) = b(i) + 1
            end do
        else
            !$acc parallel loop vector
            do i = 1, n
                a(i) = b(i) + 1
            end do
        end if
    end do
    !$acc end data

    print '(a, i0, a)', 'result: ', count(nint(a) /= 21), ' wrong'
end program small_grid
